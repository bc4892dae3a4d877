"""Pretrained networks, as bodies to train and as frozen features."""
