# SPDX-License-Identifier: MIT
"""Browses the users in Django's admin site. It leaves its own wall time in "seconds".
Usage: admin_site.py ROUNDS"""

import sys
import time
from importlib import import_module
from pathlib import Path

START = time.monotonic()
APPS = ["admin", "auth", "contenttypes", "messages", "sessions"]
import_module("django.conf").settings.configure(
    SECRET_KEY="none", ALLOWED_HOSTS=["testserver"], ROOT_URLCONF=__name__, STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages"]}}])
import_module("django").setup()
urlpatterns = [import_module("django.urls").path(
    "admin/", import_module("django.contrib.admin").site.urls)]


def main() -> None:
    import_module("django.core.management").call_command("migrate", verbosity=0)
    user = import_module("django.contrib.auth.models").User
    user.objects.bulk_create(user(username=f"user{i}", email=f"{i}@a.test") for i in range(400))
    client = import_module("django.test").Client()
    client.force_login(user.objects.create_superuser("admin"))
    for i in range(int(sys.argv[1])):
        for page in ("", f"auth/user/?p={i % 4 + 1}", f"auth/user/?q=user{i % 40}",
                     f"auth/user/{i % 400 + 1}/change/"):
            assert client.get(f"/admin/{page}").status_code == 200
    Path("seconds").write_text(str(time.monotonic() - START))


main()
