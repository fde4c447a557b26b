from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.urls import include, path


def empty(request: HttpRequest) -> HttpResponse:
    # Without a length, the server would close the connection.
    return HttpResponse(b'{"id": 1}', headers={"Content-Length": "9"})


def commit(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO floor VALUES (1)")
    return empty(request)


urlpatterns = [
    path("api/v1/assignments/", empty),
    path("api/v1/assignments/1/rating/", commit),
    # `serve` prints a link to one of these.
    path("", include("eqbench.urls")),
]
