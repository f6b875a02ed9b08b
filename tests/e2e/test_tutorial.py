"""Follows docs/tutorial.md. It needs a real win, which is about 10x."""

import json
import subprocess

from support import INPUTS, Case
from tutorial import script_of

ROOT = INPUTS.parent.parent


class Tutorial(Case):
    def test_it_leads_to_a_committed_lock_that_passes_the_check(self):
        self.use_real_clock()
        script = script_of((ROOT / "docs/tutorial.md").read_text()).replace("cp -r /usr/share/doc/looptune", f"cp -r '{ROOT}'")
        self.env["HOME"] = str(self.folder)
        self.write(".gitconfig", "[user]\nname = reader\nemail = reader@example.com\n")
        done = subprocess.run(["bash", "-c", script], cwd=self.folder, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(done.returncode, 0, done.stdout)
        committed = self.program("git", "-C", "tutorial", "ls-files").stdout.split()
        self.assertEqual([each for each in committed if "looptune" in each], ["looptune.lock"])
        entries = json.loads(self.program("git", "-C", "tutorial", "show", "HEAD:looptune.lock").stdout)["loops"]
        self.assertEqual({(each["function"], each["class"]) for each in entries if each["file"] == "layer.c"}, {("layer", "exact")})
        self.assertRegex(done.stdout, r"(?s)\$ looptune check\n.*?entr.*\$ looptune check +# fails\n.*?stale")
