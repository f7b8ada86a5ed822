"""Side-by-side timings and long simulation studies. See docs/performance.md."""
