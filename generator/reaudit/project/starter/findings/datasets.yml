demo:
  simulate: {model: cohorts, seed: 1}
  description: Three simulated case-control cohorts.

# Your own data goes here too:
#
# gut:
#   table: data/species.tsv
#   metadata: data/metadata.tsv
#   subject: subject_id
#   study: cohort
#   min_prevalence: 0.05
