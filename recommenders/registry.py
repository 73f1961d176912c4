"""The built-in models. Each is imported only when used, so that a kNN run never loads torch."""

MODELS = {
    "pop": "nextclick.recommenders.counting.popularity:Popularity",
    "spop": "nextclick.recommenders.counting.session_popularity:SessionPopularity",
    "itemknn": "nextclick.recommenders.counting.item_knn:ItemKnn",
    "sr": "nextclick.recommenders.counting.sequential_rules:SequentialRules",
    "sknn": "nextclick.recommenders.knn.sknn:Sknn",
    "vsknn": "nextclick.recommenders.knn.vsknn:Vsknn",
    "stan": "nextclick.recommenders.knn.stan:Stan",
    "vstan": "nextclick.recommenders.knn.vstan:Vstan",
    "slist": "nextclick.recommenders.linear.slist:Slist",
    "bprmf": "nextclick.recommenders.neural.bprmf:BPRMF",
    "gru4rec": "nextclick.recommenders.neural.gru4rec.model:GRU4Rec",
    "bert4rec": "nextclick.recommenders.neural.bert4rec.model:BERT4Rec",
    "sasrec": "nextclick.recommenders.neural.sasrec.model:SASRec",
    "narm": "nextclick.recommenders.neural.narm.model:NARM",
    "hybrid": "nextclick.recommenders.hybrid.model:Hybrid",
}
