# Record R's Hartigan-Wong results for test_r_results.py:
#     Rscript tests/data/record_r_results.R > tests/data/r_results.json
# The real sets are R's own: Anderson's irises, Old Faithful's eruptions, and US arrests in 1973.

numbers <- function(x) paste0("[", paste(x, collapse = ","), "]")
rows <- function(x) numbers(apply(x, 1, numbers))

record <- function(name, x, k) {
  x <- as.matrix(x)
  distinct <- unique(x)
  start <- distinct[sample(nrow(distinct), k), , drop = FALSE]
  fit <- kmeans(x, start, iter.max = 100)
  stopifnot(fit$ifault == 0)
  fields <- c(
    X = rows(x), start = rows(start), labels = numbers(fit$cluster - 1), n_iter = fit$iter,
    centers = rows(fit$centers), cluster_inertia = numbers(fit$withinss),
    between_ss = fit$betweenss, total_ss = fit$totss
  )
  sprintf('"%s": {%s}', name, paste(sprintf('"%s":%s', names(fields), fields), collapse = ","))
}

draw <- function(values, n, d) matrix(sample(values, n * d, replace = TRUE), n)

set.seed(1)
records <- c(
  record("iris", iris[1:4], 3),
  record("iris, many centres", iris[1:4], 20),
  record("faithful", faithful, 2),
  record("arrests", USArrests, 6),
  record("tenths", draw(0:9 / 10, 60, 2), 7),
  record("integers", draw(0:4, 80, 3), 18),
  record("binary", draw(0:1, 60, 12), 5)
)
cat("{\n", paste(records, collapse = ",\n"), "\n}\n", sep = "")
