"""How it is computed: centred Gram matrices as dense tiles, low-rank factors or tables of counts."""
