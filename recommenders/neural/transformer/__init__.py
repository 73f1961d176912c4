"""The transformer that BERT4Rec and SASRec share."""
