"""From outcomes and the allocation to results, and from results to what the operator may see."""
