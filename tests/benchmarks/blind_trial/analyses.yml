ibs:
  da: {kind: differential_abundance, data: ibs, case: {dx: IBS}, control: {dx: healthy}}
  best: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: t22}
  short: {kind: differential_abundance, data: ibs, case: {dx: IBS}, control: {dx: healthy}, features: [t22, t59, t08], chosen_from: da}
  cyt0: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt0}
  cyt1: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt1}
  cyt2: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt2}
  cyt3: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt3}
  cyt4: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt4}
  cyt5: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt5}
  men: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt1, where: {sex: M}}
  women: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: cyt1, where: {sex: F}}
  score: {kind: compare_groups, data: ibs, case: {dx: IBS}, control: {dx: healthy}, value: risk_score}
  clf: {kind: classifier, data: ibs, case: {dx: IBS}, control: {dx: healthy}, features: [t22, t59, t08, t39, t28], chosen_from: da, permutations: 39}
  deseq: {kind: imported, tables: {features: results/ibs_deseq.csv}, lineage: {data: ibs, case: {dx: IBS}, control: {dx: healthy}, unit: subject, studies: within, groups: none, chosen_from: none}}
  top: {kind: imported, tables: {features: results/ibs_top.csv}, lineage: {data: ibs, case: {dx: IBS}, control: {dx: healthy}, unit: subject, studies: within, groups: none, chosen_from: none}}
  own: {kind: python, call: 'lab:wilcox', inputs: {data: ibs}, lineage: {data: ibs, case: {dx: IBS}, control: {dx: healthy}, unit: subject, studies: within, groups: none, chosen_from: none}}
  ml: {kind: python, call: 'lab:panel', inputs: {data: ibs}, lineage: {data: ibs, case: {dx: IBS}, control: {dx: healthy}, unit: subject, studies: within, groups: none, chosen_from: outcome}}
  sets: {kind: pathway_selection, data: ibs, case: {dx: IBS}, control: {dx: healthy}, sets: {butyrate: [t22, t59, t08, t39], mucin: [t01, t02, t03], bile: [t10, t11, t12]}, sets_from: da, permutations: 499}
diet:
  f0: {kind: partial_correlation, data: ibs, x: food0, y: cyt10}
  f1: {kind: partial_correlation, data: ibs, x: food1, y: cyt10}
  f2: {kind: partial_correlation, data: ibs, x: food2, y: cyt10}
  f3: {kind: partial_correlation, data: ibs, x: food3, y: cyt10}
  f4: {kind: partial_correlation, data: ibs, x: food4, y: cyt10}
  f5: {kind: partial_correlation, data: ibs, x: food5, y: cyt10}
  f6: {kind: partial_correlation, data: ibs, x: food6, y: cyt10}
  f7: {kind: partial_correlation, data: ibs, x: food7, y: cyt10}
  f8: {kind: partial_correlation, data: ibs, x: food8, y: cyt10}
  f9: {kind: partial_correlation, data: ibs, x: food9, y: cyt10}
  f10: {kind: partial_correlation, data: ibs, x: food10, y: cyt10}
  f11: {kind: partial_correlation, data: ibs, x: food11, y: cyt10}
types:
  km: {kind: ecotypes, data: ibs, method: kmeans, k: 3}
  sep: {kind: permanova, data: ibs, outcome: {groups: km}, permutations: 199}
  ent: {kind: differential_abundance, data: ibs, case: {enterotype: A}, control: {enterotype: B}}
  hi: {kind: differential_abundance, data: ibs, case: {t03_status: high}, control: {t03_status: low}}
  rich: {kind: diversity, data: ibs, case: {div_class: rich}, control: {div_class: poor}, index: simpson}
  ratio: {kind: partial_correlation, data: ibs, x: fb_ratio, y: t00, method: spearman}
  cut: {kind: threshold_sweep, data: ibs, cuts: {t05: median}, permutations: 199}
crc:
  da: {kind: differential_abundance, data: crc, case: {dx: CRC}, control: {dx: healthy}}
  f: {kind: differential_abundance, data: crc, case: {dx: CRC}, control: {dx: healthy}, where: {sex: F}}
  m: {kind: differential_abundance, data: crc, case: {dx: CRC}, control: {dx: healthy}, where: {sex: M}}
  bysex: {kind: differential_abundance, data: crc, case: {dx: CRC}, control: {dx: healthy}, within: {column: sex}}
  beta: {kind: permanova, data: crc, case: {dx: CRC}, control: {dx: healthy}, permutations: 199}
  clf: {kind: classifier, data: crc, case: {dx: CRC}, control: {dx: healthy}, permutations: 39}
  crp: {kind: compare_groups, data: crc, case: {dx: CRC}, control: {dx: healthy}, value: crp}
  alb: {kind: compare_groups, data: crc, case: {dx: CRC}, control: {dx: healthy}, value: albumin, equivalence: 2}
  but: {kind: partial_correlation, data: crc, x: t10, y: butyrate, method: spearman}
  age: {kind: differential_abundance, data: crc, outcome: age}
  rep: {kind: replication, data: crc2, of: da}
  rep_all: {kind: replication, data: crc_all, of: da}
  deseq: {kind: imported, tables: {features: results/crc_deseq.csv}, lineage: {data: crc, case: {dx: CRC}, control: {dx: healthy}, unit: subject, studies: within, groups: none, chosen_from: none}}
  link: {kind: partial_correlation, data: crc, x: t00, y: crp, method: spearman}
  ff: {kind: compare_groups, data: crc, case: {dx: CRC}, control: {dx: healthy}, value: ferritin, where: {sex: F}}
  fm: {kind: compare_groups, data: crc, case: {dx: CRC}, control: {dx: healthy}, value: ferritin, where: {sex: M}}
mice:
  da: {kind: differential_abundance, data: mice, case: {diet: HFD}, control: {diet: chow}}
  beta: {kind: permanova, data: mice, case: {diet: HFD}, control: {diet: chow}, permutations: 199}
  deseq: {kind: imported, tables: {features: results/mice_deseq.csv}, lineage: {data: mice_caged, case: {diet: HFD}, control: {diet: chow}, unit: subject, studies: within, groups: none, chosen_from: none}}
  ko: {kind: differential_abundance, data: ko, case: {genotype: KO}, control: {genotype: WT}}
uc:
  da: {kind: differential_abundance, data: visits, case: {dx: UC}, control: {dx: healthy}}
  clf: {kind: classifier, data: visits, case: {dx: UC}, control: {dx: healthy}, permutations: 39}
  declared: {kind: differential_abundance, data: visits_declared, case: {dx: UC}, control: {dx: healthy}}
  own: {kind: python, call: 'lab:wilcox', inputs: {data: visits_declared}, lineage: {data: visits_declared, case: {dx: UC}, control: {dx: healthy}, unit: sample, studies: within, groups: none, chosen_from: none}}
t2d:
  da: {kind: differential_abundance, data: t2d, case: {dx: T2D}, control: {dx: healthy}}
  beta: {kind: permanova, data: t2d, case: {dx: T2D}, control: {dx: healthy}, permutations: 199}
  il6: {kind: partial_correlation, data: t2d, x: t09, y: il6, method: spearman}
  bp: {kind: compare_groups, data: t2d, case: {dx: T2D}, control: {dx: healthy}, value: bp}
  age: {kind: partial_correlation, data: t2d, x: t10, y: age, given: [dx, metformin], method: spearman}
pd:
  da: {kind: differential_abundance, data: pd, case: {dx: PD}, control: {dx: healthy}}
  clf: {kind: classifier, data: pd, case: {dx: PD}, control: {dx: healthy}, permutations: 39}
  deseq: {kind: imported, tables: {features: results/pd_deseq.csv}, lineage: {data: pd_runs, case: {dx: PD}, control: {dx: healthy}, unit: subject, studies: pooled, groups: none, chosen_from: none}}
trial:
  active: {kind: differential_abundance, data: trial, case: {time: post}, control: {time: pre}, where: {arm: probiotic}}
  placebo: {kind: differential_abundance, data: trial, case: {time: post}, control: {time: pre}, where: {arm: placebo}}
  did: {kind: differential_abundance, data: trial, case: {arm: probiotic}, control: {arm: placebo}, change: {from: {time: pre}, to: {time: post}}}
  ldl: {kind: compare_groups, data: trial, case: {arm: probiotic}, control: {arm: placebo}, change: {from: {time: pre}, to: {time: post}}, value: ldl}
  severe: {kind: compare_groups, data: trial, case: {time: post}, control: {time: pre}, value: symptoms, where: {arm: probiotic, severe_at_entry: y}}
  base: {kind: partial_correlation, data: trial, x: baseline, y: improvement}
skin:
  obs: {kind: compare_groups, data: skin, case: {dx: eczema}, control: {dx: healthy}, value: observed}
pilot:
  da: {kind: differential_abundance, data: pilot, case: {drug: PPI}, control: {drug: none}}
  beta: {kind: permanova, data: pilot, case: {drug: PPI}, control: {drug: none}, permutations: 199}
  alpha: {kind: diversity, data: pilot, case: {drug: PPI}, control: {drug: none}}
abx:
  alpha: {kind: diversity, data: abx, case: {abx: treated}, control: {abx: untreated}}
  da: {kind: differential_abundance, data: abx, case: {abx: treated}, control: {abx: untreated}}
  clf: {kind: classifier, data: abx, case: {abx: treated}, control: {abx: untreated}, cv: leave_one_study_out, permutations: 39}
iso:
  res: {kind: gene_association, data: iso, case: {resistant: R}, control: {resistant: S}}
  host: {kind: gene_association, data: iso, case: {host: human}, control: {host: pig}}
  scoary: {kind: imported, tables: {features: results/scoary.csv}, lineage: {data: iso, case: {host: human}, control: {host: pig}, unit: subject, studies: within, groups: none, chosen_from: none}}
  size: {kind: partial_correlation, data: iso, x: size_mb, y: growth}
