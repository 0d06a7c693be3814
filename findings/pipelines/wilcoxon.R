# Wilcoxon tests on CLR values, over all samples at once.
args <- commandArgs(trailingOnly = TRUE)
abundance <- as.matrix(read.delim(args[1], row.names = 1, check.names = FALSE))
metadata <- read.delim(args[2], row.names = 1)
case <- metadata[[args[4]]] %in% "CD"

logs <- log(abundance / rowSums(abundance) + 1e-6)
clr <- logs - rowMeans(logs)
p <- apply(clr, 2, function(x) wilcox.test(x[case], x[!case], exact = FALSE)$p.value)
write.csv(data.frame(p = p, q = p.adjust(p, "BH")), file.path(args[3], "features.csv"))
