from tests.support.rig import home_shared_by

shared_home = home_shared_by("package")
