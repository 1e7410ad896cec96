"""Steps and classifiers that tell odours apart. Each lowers itself to stages."""
