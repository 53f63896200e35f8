from .figures import figure as figure
from .files import write_page as write_page
from .files import write_report as write_report
from .terminal import print_listing as print_listing
from .terminal import print_result as print_result
from .terminal import print_results as print_results
