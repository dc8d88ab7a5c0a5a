import dberm_pymc as dberm


def test_simulation_is_seeded_and_keeps_the_order_of_eq_4():
    one, again = (dberm.simulate("dose", seed=3) for _ in range(2))
    assert one.to_frame().equals(again.to_frame())
    truth = dberm.true_values(one)
    assert ((truth.b0 <= truth.w0) & (truth.alpha <= truth.beta) & (truth.c <= 3600) & (truth.gamma == 0)).all()
