from .evaluations import Evaluation as Evaluation
from .outputs import Outputs as Outputs
from .records import Record as Record
from .records import Store as Store
from .records import new_id as new_id
