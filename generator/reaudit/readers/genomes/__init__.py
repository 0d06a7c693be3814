"""Readers for what genome tools write: gene tables, annotations, distances and trees."""
