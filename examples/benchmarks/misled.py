"""A certified method whose model has beliefs that no reward can shake."""

from skpure import CertifiedIdentifier
from skpure._methods.bayesian import Bayesian


class Unfitted(Bayesian):
    """Estimates nothing, and fits only to learn a noise that was not stated."""

    def posterior(self, facts):
        return None if facts.setting.noise is not None else super().posterior(facts)

    def informed(self, facts):
        return facts

    def estimate(self, state, facts):
        return state

    def support(self, facts, selected):
        return None


class Misled(CertifiedIdentifier):
    """The same planning and proof, on the advice that is given to `believe`."""

    def _build(self, X, setting):
        method = super()._build(X, setting)
        method.bayesian = Unfitted(method.model)
        return method

    def believe(self, advice_from_facts):
        self._run.method.proof.advice = lambda _, facts, rng: advice_from_facts(facts)
