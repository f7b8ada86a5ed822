# Errors clustered by month: the jackknife for least squares, a sandwich for the rest.
name: clustered
