"""Check files are the files that decide a check's verdict: tests, their data and configuration, and scripts.

`changes` finds what a task did to them, and builds a commit that has the task's code with the trunk's checks.
`commands` works out which scripts a check runs. `test_code` reads tests without running them, to tell a change that
only adds tests from any other. `manifests` puts back the test settings of files that also hold other settings.
"""
