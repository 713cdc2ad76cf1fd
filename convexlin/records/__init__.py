"""What a saved model is made of, and how it is written. Nothing here knows a class of result: each states its own."""
