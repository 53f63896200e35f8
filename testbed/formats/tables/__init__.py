"""Tables in any usual format."""
