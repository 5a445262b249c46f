"""Korean. Particles and endings are words here, and a denial follows what it denies."""

WORDS = {
    "answer": "정답 답변 답",
    "question": "질문 문제",
    "asking": "몇 얼마 무엇",
    "final": "최종",
    "right": "올바른",
    "option": "선택지 보기",
    "link": "은 는 입니다 이다 다 이에요 예요 였다 이었다 였습니다 이었습니다 됩니다",
    "verb": "있습니다 있다",
    "so": "따라서 그러므로 그래서 즉",
    "filler": "총 모두",
    "about": "약 대략",
    "plain": "결과 값 설명",
    "counter": "개 명 원 마리 권 살 번 장 대 가지 시간 분 달러",
    "preposition": "이 가 을 를 의 에 에서 로 으로",
    "to": "부터",
    "and": "그리고 와 과",
    "or": "또는 혹은 이나 아니면",
    "hedge": "아마 아마도",
    "wrong": "오답 틀린",
    "denial": "아닙니다 아니다 아니라 아니고 아니에요 아님 아닌 틀렸습니다 틀렸다",
    "turn": "아니 사실 잠깐 정정",
    "but": "하지만 그러나",
    "reason": "왜냐하면",
    "if": "만약",
    "bound": "적어도 최소한",
    "open": "이상 이하 미만 초과 보다 정도",
    "change": "절반 배 제곱 분의",
    "minus": "마이너스 음수",
}

SCALES = {"백": 100, "천": 10**3, "만": 10**4, "억": 10**8, "조": 10**12}
