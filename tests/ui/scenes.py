"""A made-up shop on a busy day, and after a bad night. The tests look at both, and so does the manual's picture."""

from tests.landing.shop import Workplace

_PLAN = """\
## AUTH-1 Safer sign-in
- [x] AUTH-10 Store sessions in Redis
- [ ] AUTH-12 Rotate refresh tokens
  A stolen token works once at most.
  - files: src/auth/
  - baseline: `git grep -q revoke -- src`
  - [x] Add the reuse check
  - [ ] Revoke the family
  - [ ] Log each reuse
- [ ] AUTH-13 Sign out of all devices
  - after: AUTH-12
## CART-1 A better cart
- [ ] CART-3 Fix the rounding of discounts
- [ ] CART-7 Keep the cart across devices
  - [x] Store it with the account
  - [ ] Merge two carts
- [ ] CART-9 Show delivery dates in the cart
"""


def busy(shop):
    """Three agents at work, with one task landed, and nothing wrong."""
    shop.commit({"src/auth/token.py": "def issue(user): ...\ndef revoke(family): ...\n", "plan.md": _PLAN})
    for agent in ("claude-1", "codex-1", "gemini-1"):
        shop.tur("wake", agent=agent)
    shop.tur("import", "plan.md", "--trust")
    shop.tur(
        "task", "create", "OPS-4", "-t", "Alert when checkout gets slow", "--priority", 1, "--label", "ops"
    )
    shop.tur(
        "task", "create", "REL-1", "-t", "Release 2.4", "--depends-on", "AUTH-13", "--depends-on", "CART-7"
    )
    _start(shop, "codex-1", "CART-3").finish(
        {"src/cart.py": "def total(cart):\n    return round(sum(cart), 2)\n"}
    )
    shop.tur("task", "land", "CART-3", agent="codex-1")
    claude = _start(shop, "claude-1", "AUTH-12", "--priority", 0, "--label", "security")
    claude.tur("task", "verify")
    claude.tur("agent", "context", 42)
    _start(shop, "gemini-1", "CART-7", "--target", "src/cart/")
    _start(
        shop,
        "codex-1",
        "SRCH-4",
        "-t",
        "Rank results by stock",
        "--target",
        "src/search/",
        "--baseline",
        "false",
    )
    return claude


def troubled(shop):
    """The same shop with a task in every state, and every kind of trouble but a failed sync."""
    claude = busy(shop)
    claude.write({"src/auth/token.py": "def issue(user): ...\ndef revoke(family, reason): ...\n"})
    claude.tur("task", "ask", "Should a reused token sign the user out everywhere, or only on that device?")
    shop.tur("task", "handover", "CART-7", "--to", "codex-1", "-n", "Merging is half done.", agent="gemini-1")
    shop.tur("task", "verify", "SRCH-4", agent="codex-1", code=1)
    for agent, task_id, title, line in (
        ("cursor-1", "PAY-2", "Retry failed webhooks", "RETRIES = 5"),
        ("copilot-1", "PAY-3", "Reconcile refunds every night", "HOUR = 3"),
    ):
        _start(shop, agent, task_id, "-t", title).finish({"src/a.py": f"{line}\n"})
    shop.tur(
        "task", "claim", "DOC-8", "-t", "Document the rate limits", "--baseline", "true", agent="cursor-1"
    )
    shop.tur("task", "verify", "DOC-8", agent="cursor-1")
    shop.tur("task", "complete", "DOC-8", "--force", agent="cursor-1")
    shop.tur("task", "create", "OPS-1", "-t", "Move CI to the old cluster")
    shop.tur("task", "cancel", "OPS-1")
    shop.tur("task", "defer", "CART-9", "-n", "Waits for the carrier's API")
    shop.tur("message", "send", "panel", "The staging database is read-only today.", agent="claude-1")
    shop.tur("task", "claim", "OPS-4", "--target", "ops/", "--ttl", "0.0001", agent="copilot-1")


def _start(shop, agent, task_id, *flags):
    return Workplace(shop.json("task", "start", task_id, *flags, agent=agent)["worktree"], agent, task_id)
