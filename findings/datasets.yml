ibd:
  description: Three gut cohorts with Crohn's disease, as MetaPhlAn 3 species profiles.
  credit: >-
    Nielsen et al. 2014, Hall et al. 2017 and Schirmer et al. 2018, through
    curatedMetagenomicData (Artistic-2.0), as exported by deepomicslab.
  table:
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/IBD/IBD3/abd.tsv
      sha256: cfc0f94bb2253bf7bc1e764408923753931316607fbafb1bad3578b4dfb7e06f
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/IBD/IBD2/abd.tsv
      sha256: ab0a21930ebfcd91b85e9b318a0bd0e67a5f97791451427342df23185fecb536
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/IBD/IBD1/abd.tsv
      sha256: 3d30868f8c47863a362ea648edf851b277096ec5ddbbea4cc0faeb102b183dc4
  metadata:
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/IBD/IBD3/metadata.tsv
      sha256: 466b724aff96bfc4aba190b54c8761baacfdaecfcdc5393eb0d6deb8cc0a35e6
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/IBD/IBD2/metadata.tsv
      sha256: 3dc2e1aa1d55438ae779e1e38211956e92ca8425cef66c8555f1230b330e78f7
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/IBD/IBD1/metadata.tsv
      sha256: 144a1dbd87758798f5fb541f3ca802aaf35a099cb706948fd367246c3b80c0a1
  subject: subject_id
  # In NielsenHB_2014 every Crohn's sample is Spanish and most controls are Danish.
  study: [study_name, country]
  min_prevalence: 0.05

demo:
  description: >-
    Three simulated cohorts with three ecotypes and three samples per subject. The disease
    changes a tenth of the species.
  simulate: {model: cohorts, samples_per_subject: 3, seed: 1}
