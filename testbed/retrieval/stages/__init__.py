"""The steps of a retrieval system. Each can be fitted on some topics, and applied to others."""
