# No domain adaptation.
