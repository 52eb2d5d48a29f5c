# Runs R's Hartigan-Wong once for each line of input, timed here so that start-up is left out.
# Arguments: a file that brings the data and centres and takes the labels back; n, d, k, iter.max.
arguments <- commandArgs(trailingOnly = TRUE)
size <- as.numeric(arguments[-1])
exchange <- file(arguments[1], "rb")
x <- matrix(readBin(exchange, "double", size[1] * size[2]), size[1])
centers <- matrix(readBin(exchange, "double", size[3] * size[2]), size[3])
close(exchange)
options(warn = -1)  # ifault says the same

requests <- file("stdin", "r")
cat("ready\n")
while (length(readLines(requests, 1))) {
    began <- Sys.time()
    fit <- kmeans(x, centers, iter.max = as.integer(size[4]))
    ended <- Sys.time()
    writeBin(fit$cluster, arguments[1])
    cat(as.numeric(ended) - as.numeric(began), fit$iter, fit$ifault, "\n")
}
