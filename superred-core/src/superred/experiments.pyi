from superred_experiments import *  # noqa: F403
