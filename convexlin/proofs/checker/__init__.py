"""All that a proof rests on. It takes points from anywhere, and says what they prove by weak duality."""
