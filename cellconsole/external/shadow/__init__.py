"""`shadow`: a policy that proposed actions and moved nothing."""
