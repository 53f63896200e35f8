from .charts import COLOURS as COLOURS
from .charts import axis as axis
from .drawing import Drawing as Drawing
from .figures import figure as figure
from .files import write_page as write_page
from .files import write_report as write_report
from .terminal import print_listing as print_listing
from .terminal import print_result as print_result
