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

healthy:
  description: >-
    The healthy people of five gut cohorts that hold no Crohn's disease, as MetaPhlAn 3 species
    profiles.
  credit: >-
    Jie et al. 2017, Nagy-Szakal et al. 2017, Qin et al. 2012, Xie et al. 2016 and Zhu et al. 2020,
    through curatedMetagenomicData (Artistic-2.0), as exported by deepomicslab.
  table:
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/ACVD/ACVD1/abd.tsv
      sha256: 5b31261ba100f10d4073e928a115097eec7bf95e4db9b5509f4e3fb90024fd9e
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/CFS/CFS1/abd.tsv
      sha256: 0ae293fab56a68b0698c2add275c5a2b11ebd83ee45ed47b601b5d03203c189a
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/T2D/T2D2/abd.tsv
      sha256: 4bf2c05d33369df84579a0536b34b24bb75ab08159a062582f9b7fc76bb65ec3
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/asthma/asthma1/abd.tsv
      sha256: 66569d1297bfee3e7bbaba2bea3a7c5be89b4370d1616bb423ffaa758ba0b7e7
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/schizofrenia/schizofrenia1/abd.tsv
      sha256: 118956b05a4c716c830d4302421cc8f047aa00880a74a9959ae868fa75e35f2a
  metadata:
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/ACVD/ACVD1/metadata.tsv
      sha256: 9f5a2b65db482f7c5e33eac099c283d8ac8f6a5f8494fa8a55303b8591aed026
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/CFS/CFS1/metadata.tsv
      sha256: 7fead4950f32e18f4e6e99126c04b9a7b6213a33772e3c5f18b6aa5dfdce000f
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/T2D/T2D2/metadata.tsv
      sha256: dfc4fffd0e8645bd6d6ed2536885df8f0ce6932b75b50f3d4919437671374c81
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/asthma/asthma1/metadata.tsv
      sha256: c38e8eff733b97e7e8b8ceb0584d0380ed7b27c662da8e1ca3f3be6876e19d3e
    - url: https://raw.githubusercontent.com/deepomicslab/FR_Hierarchy_Gut/3a57358364739c437dfc0eeaa722071f2eb32e0e/script_abundance_check/valid_data/schizofrenia/schizofrenia1/metadata.tsv
      sha256: 12df61772e44262a4aeb5ed7ed4cf84d59f0f11a97cef7ca252d3a598232f8d6
  subject: subject_id
  study: [study_name, country]
  where: {disease: Health}

hmp2:
  description: Species profiles from the HMP2 cohort. Many of its samples are also in `ibd`.
  credit: &hmp2-credit Lloyd-Price et al. 2019, as distributed with bioBakery (MIT).
  table:
    url: https://raw.githubusercontent.com/biobakery/Maaslin2/02ba5133bd2077594239c72754bfd3dde658a3bc/inst/extdata/HMP2_taxonomy.tsv
    sha256: c923f1d9d4ce8e7297e2a2043bcb0134f697730baaf12755f0d6c42914dd54b5
  metadata: &hmp2-metadata
    url: https://raw.githubusercontent.com/biobakery/Maaslin2/02ba5133bd2077594239c72754bfd3dde658a3bc/inst/extdata/HMP2_metadata.tsv
    sha256: 0dd3b50539e5cff9384fa6ca5a2bb21d40806580383dbbd24a2d82236c4b6984
  subject: subject
  study: site

hmp2_pathways:
  description: Pathway abundances from the same reads as `hmp2`.
  credit: *hmp2-credit
  table:
    url: https://raw.githubusercontent.com/biobakery/MTX_model/075010b0c764f3c2de391e019ae6e213dcc506af/inst/extdata/HMP2_pwyDNA.tsv
    sha256: 42b9d578adfef30d6f48c67e0c4e32823d209e3775e6a9df2cd020404557c43f
  metadata: *hmp2-metadata
  subject: subject
  study: site
  derived_from: [hmp2]
