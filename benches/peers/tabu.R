# tabu.R TABLE: the BDeu score of bnlearn's tabu search with three parents at most, and its CPU seconds.
rows <- read.csv(commandArgs(trailingOnly = TRUE)[1], colClasses = "factor", na.strings = "")
spent <- system.time(found <- bnlearn::tabu(rows, score = "bde", iss = 1, maxp = 3))
cat(format(bnlearn::score(found, rows, type = "bde", iss = 1), nsmall = 2), spent[["user.self"]], "\n")
