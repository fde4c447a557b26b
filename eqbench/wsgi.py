"""The WSGI application, for `eqbench serve` and for any other server."""

import os

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "eqbench.settings"
application = get_wsgi_application()
