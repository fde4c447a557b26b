from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "annotation.chat"

    def ready(self) -> None:
        from annotation.chat.erasure import forget_chat
        from eqbench.studies.ratings.raters import erased

        erased.connect(forget_chat)
