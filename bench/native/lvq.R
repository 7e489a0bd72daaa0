# One pass of class::lvq1 over the arrays in the current folder. Prints the seconds it took.
read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- factor(read("y"))
labels <- factor(read("labels"))
X <- matrix(read("X"), nrow = length(y))
codebook <- list(x = matrix(read("W"), nrow = length(labels)), cl = labels)

# lvq1 draws its rows at random; give it a `sample` that takes them in order.
lvq1 <- class::lvq1
in_order <- list(sample = function(rows, ...) seq_len(rows))
environment(lvq1) <- list2env(in_order, parent = environment(lvq1))

rate <- as.numeric(commandArgs(trailingOnly = TRUE))
time <- system.time(trained <- lvq1(X, y, codebook, niter = length(y), alpha = rate))
writeBin(as.vector(trained$x), "W")
cat(time[["user.self"]] + time[["sys.self"]])
