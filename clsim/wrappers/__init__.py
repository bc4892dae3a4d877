"""Agents made of other learners: scikit-learn, River, and any that needs its inputs scaled."""
