# Rscript classify.R TABLE naive_bayes|tan: reads a table, fits it with pseudo-counts, and predicts every row.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(bnlearn))

rows <- data.table::fread(arguments[1], colClasses = "factor", data.table = FALSE, nThread = 1)
target <- tail(names(rows), 1)
learn <- switch(arguments[2], naive_bayes = naive.bayes, tan = tree.bayes)
fitted <- bn.fit(learn(rows, target), rows, method = "bayes", iss = 1)
cat(mean(predict(fitted, rows) == rows[[target]]), "\n")
