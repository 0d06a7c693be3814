ibs: {table: data/ibs.tsv, metadata: data/ibs.meta.tsv}
crc: {table: data/crc.tsv, metadata: data/crc.meta.tsv}
crc2: {table: data/crc2.tsv, metadata: data/crc2.meta.tsv}
crc_all: {from: [crc, crc2]}
mice: {table: data/mice.tsv, metadata: data/mice.meta.tsv}
mice_caged: {table: data/mice.tsv, metadata: data/mice.meta.tsv, block: box}
ko: {table: data/ko.tsv, metadata: data/ko.meta.tsv}
visits: {table: data/visits.tsv, metadata: data/visits.meta.tsv}
visits_declared: {table: data/visits.tsv, metadata: data/visits.meta.tsv, subject: donor_code}
t2d: {table: data/t2d.tsv, metadata: data/t2d.meta.tsv}
pd: {table: data/pd.tsv, metadata: data/pd.meta.tsv}
pd_runs: {table: data/pd.tsv, metadata: data/pd.meta.tsv, study: flowcell}
trial: {table: data/trial.tsv, metadata: data/trial.meta.tsv, subject: person}
skin: {table: data/skin.tsv, metadata: data/skin.meta.tsv}
pilot: {table: data/pilot.tsv, metadata: data/pilot.meta.tsv}
abx: {table: data/abx.tsv, metadata: data/abx.meta.tsv, study: hospital}
iso: {table: data/iso.tsv, metadata: data/iso.meta.tsv}
