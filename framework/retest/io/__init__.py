"""Files in, tables out. These names are public."""

from retest.io.formats import read_table as read_table
from retest.io.hashing import content_hash as content_hash
from retest.io.hashing import folder_hash as folder_hash
from retest.io.maps import feature_maps as feature_maps
from retest.io.matrices.plans import FILE_COLUMNS as FILE_COLUMNS
from retest.io.matrices.plans import SUBJECT_COLUMNS as SUBJECT_COLUMNS
from retest.io.matrices.plans import observed_file as observed_file
from retest.io.matrices.plans import read_costs as read_costs
from retest.io.matrices.plans import read_names as read_names
from retest.io.matrices.plans import read_noted_plan as read_noted_plan
from retest.io.matrices.plans import read_observed as read_observed
from retest.io.matrices.plans import read_plan as read_plan
from retest.io.matrices.plans import read_reruns as read_reruns
from retest.io.matrices.plans import read_timings as read_timings
from retest.io.matrices.reading import read_matrix as read_matrix
from retest.io.matrices.reading import side_files as side_files
from retest.io.options import ReadOptions as ReadOptions
from retest.io.outputs import read_outputs as read_outputs
from retest.io.reading import groups_of as groups_of
from retest.io.reading import read_measurements as read_measurements
from retest.io.reading import read_rows as read_rows
from retest.io.reading import read_versions as read_versions
from retest.io.recordings import read_recordings as read_recordings
from retest.io.scans.from_folder import files_read as files_read
from retest.io.trials import trial_folder as trial_folder
