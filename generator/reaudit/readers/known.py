"""The formats that are known by their header. What a reader assumes of a tool's table is stated here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

SEVEN_RANKS = ("kingdom", "phylum", "class", "order", "family", "genus", "species")

# These hold in any table, since a script that rewrites one keeps its names but not its header.
_ANY_UNASSIGNED = (
    r"UNKNOWN|UNINTEGRATED|UNGROUPED|UniRef\d+_unknown"
    r"|(?i:(reads_)?unmapped|unclassified|unassigned)([;.]+\s*(__|Other))*"
    r"|__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"  # HTSeq
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"  # STAR
)
_ANY_ABOUT = r"(ncbi|clade)?[_ ]?tax(on|onomy)?[_ ]?id|confidence"
LINEAGE_COLUMN = re.compile(
    r"(consensus[_ ]?)?(taxonomy|lineage)|taxon|(gtdb_)?classification|gtdb_taxonomy", re.I
)
RANK_COLUMN = re.compile(r"(tax(on|onomy|onomic)?[_ .]?)?(rank|level|lvl)", re.I)
READ_DEPTH = re.compile(
    r"((n|no|num|number|total|raw|clean|filtered|mapped)[_. ]*(of[_. ])?)*"
    r"(reads?|seqs|sequences)([_. ]?(counts?|depth|total|number))?"
    r"|(seq|sequencing|library|lib)[_. ]?(depth|size)|total[_. ]?counts?",
    re.I,
)
# HUMAnN's row for one species's part in a function.
STRATUM = re.compile(r"(?![a-z]{1,2}__)([^|]+)\|(?:unclassified|[gst]__[^|]*)")
# Tools name a sample's column after the file that it came from.
SAMPLE_SUFFIX = re.compile(
    r"(_Abundance|_Coverage)([-.](RPKs|CPM|RELAB))*$|([-.](RPKs|CPM|RELAB))+$"
    r"|[._](taxonomic_|metaphlan_)?profile$|[._]metaphlan\d?(_bugs_list)?$"
    r"|[._](bracken|kraken2?|kreport2?)([._]\w+)*$"
)


@dataclass(frozen=True)
class Format:
    """A tool's table. Every field but `name` and `ranks` that holds text is a regular expression.

    `header` matches the start of the header, whose cells are joined by tabs, in any case.
    `samples` is the axis that holds them. The first of `sample_columns` that matches any column
    picks the samples, and its group is the id. `about` matches the columns that describe features,
    and `unassigned` the rows of reads that belong to no feature. `ranks` are those of a lineage
    that has no prefixes. In a table of `locus_tags`, a filled cell means that a genome has the
    gene, which the column `gene` names. A format with a `refusal` is not a table of samples.
    """

    name: str
    header: str
    samples: str | None = "columns"
    sample_columns: tuple[str, ...] = ()
    about: str = ""
    unassigned: str = ""
    ranks: tuple[str, ...] = ()
    locus_tags: bool = False
    gene: str = "Gene"
    refusal: str = ""

    def describes_features(self, column: str) -> bool:
        return bool(column and re.fullmatch(f"{self.about}|{_ANY_ABOUT}", column, re.I))

    @property
    def unassigned_rows(self) -> re.Pattern[str]:
        return re.compile(f"{self.unassigned or '(?!)'}|{_ANY_UNASSIGNED}")


# In order of preference: a table with several measures is read by the first.
_COVERM_MEASURES = (
    *(r"Relative Abundance \(%\)", "TPM", "RPKM", "Trimmed Mean", "Mean", "Read Count"),
    *("Reads per base", "Covered Fraction"),
)

FORMATS = (
    Format(
        "MetaPhlAn profile",
        r"#?clade_name\t(.*\t)?relative_abundance(\t|$)",
        refusal="this is one sample's profile; join them with merge_metaphlan_tables.py",
    ),
    Format("MetaPhlAn or sylph", r"#?clade_name\t"),
    Format("HUMAnN", r"#? ?gene family|# ?pathway"),
    Format(
        "Bracken report",
        r"name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads",
        refusal="this is one sample's report; join them with combine_bracken_outputs.py",
    ),
    Format(
        "Bracken",
        r"name\ttaxonomy_id\ttaxonomy_lvl\t",
        sample_columns=("(.+)_num", "(.+)_frac"),
    ),
    Format(
        "Kraken reports",
        r"#perc\ttot_all\ttot_lvl",
        refusal="these are Kraken reports; convert each with kreport2mpa.py, and join them with "
        "combine_mpa.py",
    ),
    Format("KrakenTools", r"# ?(classification|taxonomy)"),
    Format("taxpasta", r"taxonomy_id\t", unassigned="0"),
    Format("mOTUs", r"#? ?(consensus_taxonomy|motu)\t", unassigned="-1"),
    Format(
        "CoverM",
        rf"(genome|contig)\t[^\t]+ ({'|'.join(_COVERM_MEASURES)}|Length|Variance)(\t|$)",
        sample_columns=tuple(f"(.+) {measure}" for measure in _COVERM_MEASURES),
    ),
    Format(
        "featureCounts",
        r"geneid\tchr\tstart\tend\tstrand\tlength\t",
        about="chr|start|end|strand|length",
    ),
    Format("mothur shared", r"label\tgroup\tnum(otus|asvs)(\t|$)", samples="rows"),
    Format("mothur count table", r"#?representative_sequence\t"),
    Format("mothur taxonomy", r"(otu|asv)\tsize\ttaxonomy$", ranks=SEVEN_RANKS),
    Format("QIIME", r"#? ?(otu|asv|feature)[-_ .]?id\t"),
    Format(
        "Roary or Panaroo",
        r"(.*\t)?non-unique gene name\t",
        about=r"gene|non-unique gene name|annotation|no\. (isolates|sequences)|qc"
        r"|avg sequences per isolate|(genome|accessory) fragment|order within fragment"
        r"|accessory order with fragment|(min|max|avg) group size nuc",
        locus_tags=True,
    ),
    Format(
        "PIRATE",
        r"allele_name\tgene_family\t",
        about=r"allele_name|gene_family|consensus_(gene_name|product)|threshold|number_genomes"
        r"|alleles_at_maximum_threshold|(average|min|max)_(dose|length\(bp\))|no_loci|products"
        r"|genomes_containing_(fissions|duplications)|number_(fission|duplicated)_loci|gene_names"
        r"|(synteny_)?cluster(_order)?|segment(_order)?",
        locus_tags=True,
        gene="allele_name",
    ),
)
PLAIN = Format("", "", samples=None)


def recognised(header: Sequence[str]) -> Format:
    """The first format whose signature fits the header, or else a plain table."""
    start = "\t".join(header[:40])
    return next((known for known in FORMATS if re.match(known.header, start, re.I)), PLAIN)
