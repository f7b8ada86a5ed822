// Makes each table sort and filter. Without this script the page still reads and prints.
const FILTER_FROM = 7; // rows
const PAGE_LENGTH = 15;

async function unpack(element) {
  const bytes = Uint8Array.from(atob(element.textContent), (character) => character.charCodeAt());
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const source = new Blob([await new Response(stream).text()], { type: "text/javascript" });
  return import(URL.createObjectURL(source));
}

function enliven(grid, DataTable) {
  const table = grid.querySelector("table");
  const { ranks, rows } = JSON.parse(grid.querySelector("script").textContent);
  const count = (rows ?? table.tBodies[0].rows).length;
  if (count < 2) return;
  const columns = ranks.map((rank, index) => ({
    className: table.tHead.rows[0].cells[index].className,
    ...(rank && {
      type: "num",
      orderSequence: ["desc", "asc", ""],
      render: (cell, use, row, at) => (use === "sort" ? rank[at.row] : cell),
    }),
  }));
  if (rows) table.tBodies[0].replaceChildren();
  new DataTable(table, {
    ...(rows && { data: rows }),
    columns,
    order: [],
    autoWidth: false,
    paging: Boolean(rows),
    pageLength: PAGE_LENGTH,
    search: { smart: true },
    layout: {
      topStart: count >= FILTER_FROM ? ["search", "info"] : null,
      topEnd: null,
      bottomStart: rows ? { paging: { buttons: 5, firstLast: false } } : null,
      bottomEnd: null,
    },
    language: {
      search: "",
      searchPlaceholder: "Filter",
      info: "_TOTAL_ _ENTRIES-TOTAL_",
      infoEmpty: "No rows",
      infoFiltered: "of _MAX_",
      entries: { _: "rows", 1: "row" },
    },
  });
}

// A fold would print without its table.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("main details:not([open])")];
  folded.forEach((fold) => (fold.open = true));
});
addEventListener("afterprint", () => folded.forEach((fold) => (fold.open = false)));

const { default: DataTable } = await unpack(document.getElementById("datatables"));
document.querySelectorAll(".grid").forEach((grid) => enliven(grid, DataTable));
document.body.dataset.ready = "true";
