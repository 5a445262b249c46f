"""Reading model text: final answers and the mathematics in them."""
