from .findings import Findings as Findings
from .outputs import claim_folder as claim_folder
from .parameters import arguments_for as arguments_for
from .predict import Predictions as Predictions
from .predict import run_predict as run_predict
from .stimuli import run_stimuli as run_stimuli
from .study import run_study as run_study
