"""How, without gradients: fixed features, closed-form learners, `slda` and `what-how`."""
