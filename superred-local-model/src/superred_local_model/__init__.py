"""Small chat models on the CPU, under the model prefix ``local/``."""
