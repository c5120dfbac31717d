"""A project in which agents start, finish and land tasks through the command line."""

import json

from tests.support import Project


class Workplace(Project):
    """A task's worktree, in which every command is its agent's."""

    def __init__(self, path, agent, task_id):
        super().__init__(path)
        self.agent, self.task_id = agent, task_id

    def run(self, *command, **options):
        return super().run(*command, **{"agent": self.agent, **options})

    def finish(self, files):
        self.commit(files, message=f"Do {self.task_id}")
        if self.json("task", "show", self.task_id)["verification_baseline"]:
            self.tur("task", "verify", self.task_id, "--trust")
        return self.tur("task", "complete", self.task_id)


class Shop(Project):
    def begin(self, agent, task_id, *flags):
        task = json.loads(
            self.tur("task", "start", task_id, "-t", f"Job {task_id}", *flags, "--json", agent=agent).stdout
        )
        return Workplace(task["worktree"], agent, task_id)

    def done(self, agent, task_id, files, *flags):
        """A task that is completed, and waits to land."""
        place = self.begin(agent, task_id, *flags)
        place.finish(files)
        return place

    def landing(self, task_id):
        return self.json("task", "show", task_id)["landing"]

    def unlanded(self):
        return [task["task_id"] for task in self.json("task", "list", "--unlanded")]

    def fails_to_land(self, *args, error_type="LandingError", **options):
        """The trunk must stay where it is."""
        before = rev(self, "main")
        error = json.loads(self.tur("task", "land", *args, "--json", code=1, **options).stderr)
        assert (error["error_type"], rev(self, "main")) == (error_type, before), error
        return error

    def inbox(self, agent):
        return [each["content"] for each in self.json("message", "read", agent=agent)]

    def publish(self):
        """Give it a remote, through which the state is shared too."""
        remote = Project.create(self.path.parent / "remote.git", "--bare", commit=False)
        self.git("remote", "add", "origin", remote.path)
        self.git("push", "-qu", "origin", "main")
        self.tur("sync", "--remote", "origin")
        return remote

    def clone(self, name, *init_flags):
        # A clone by plain path would also get the objects that no branch has.
        self.git("clone", "-q", (self.path.parent / "remote.git").as_uri(), self.path.parent / name)
        other = Shop(self.path.parent / name)
        other.tur("init", *init_flags)
        return other


def rev(project, revision="HEAD"):
    return project.git("rev-parse", "-q", "--verify", revision, code=None).stdout.strip()


def on_trunk(project, trunk="main"):
    """The files on the trunk, besides those that every project starts with."""
    names = set(project.git("ls-tree", "-r", "--name-only", trunk).stdout.split())
    return names - {"README.md", "src/a.py", "src/b.py"}


def attention(project, kind):
    return [row for row in project.json("report")["attention"] if row["kind"] == kind]


def read(project, name):
    return (project.path / name).read_text()
