"""The models' work: generating conversations, and judging them."""
