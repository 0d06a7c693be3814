# LinDA, adjusted for the study, as its manual shows it.
args <- commandArgs(trailingOnly = TRUE)
abundance <- as.matrix(read.delim(args[1], row.names = 1, check.names = FALSE))
metadata <- read.delim(args[2], row.names = 1)
design <- data.frame(case = factor(metadata[[args[4]]] %in% "CD"), study = factor(metadata[[args[5]]]))

fit <- MicrobiomeStat::linda(
  t(abundance / rowSums(abundance)), design,
  formula = "~ case + study", feature.dat.type = "proportion", prev.filter = 0.1, verbose = FALSE
)
write.csv(fit$output$caseTRUE[c("log2FoldChange", "pvalue", "padj")], file.path(args[3], "features.csv"))
