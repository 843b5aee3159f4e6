"""ClassAd expressions: parsing, deciding them from known attributes, and translation to Z3."""
