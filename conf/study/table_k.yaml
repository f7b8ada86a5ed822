# Allena's Table K, through the product's own sorts.
name: table_k
draws: 10000
