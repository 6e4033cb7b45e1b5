Attribute VB_Name = "Buttons"
' Every button ends in RunButton, which asks for any file names and then starts Python.
Option Explicit

Private Const TITLE As String = "Classical model"

' One path a line. Python fetches them, so that no path has to survive a command line.
Private chosen As String

Public Sub OnRibbon(control As IRibbonControl)
    RunButton control.ID
End Sub

Public Sub RunButton(ByVal action As String)
    ' xlwings reaches Excel through the active workbook, so there has to be one.
    If ActiveWorkbook Is Nothing Then Workbooks.Add
    Dim obstacle As String
    obstacle = WhatStopsPython()
    If obstacle <> "" Then
        MsgBox obstacle, vbExclamation, TITLE
        Exit Sub
    End If
    chosen = ""
    If Not AskForPaths(action) Then Exit Sub
    If Application.Calculation = xlCalculationManual Then CalculateStatusLines
    AllowServerStart
    StartPython action
End Sub

' Otherwise they would go by the inputs as they were at the last F9. The user's own formulas wait.
Private Sub CalculateStatusLines()
    Dim page As Worksheet, place As Variant
    On Error GoTo untracked
    ActiveWorkbook.Worksheets(COPY_SHEET).Range("C2").Calculate
    ActiveWorkbook.Worksheets(COPY_SHEET).Range("A2").Calculate
    For Each page In ActiveWorkbook.Worksheets
        For Each place In Split(STATUS_CELLS, ",")
            If InStr(page.Range(place).Formula, COPY_SHEET) > 0 Then page.Range(place).Calculate
        Next place
    Next page
untracked:
End Sub

Public Function ChosenPaths() As String
    If IsFromFormula() Then Exit Function
    ChosenPaths = chosen
End Function

' xlwings shows this when Python fails before cmcore can speak for itself.
Public Function PlainFailure(ByVal output As String) As String
    Dim lastLine As String, part As Variant
    For Each part In Split(Replace(output, vbCr, ""), vbLf)
        If Trim$(part) <> "" Then lastLine = part
    Next part
    PlainFailure = "Python stopped before cmcore could finish. In a terminal, run: cmcore addin doctor" & vbLf & vbLf & lastLine
End Function

Private Sub StartPython(ByVal action As String)
    Dim code As String
    code = "from cmcore.excel.adapter import click; click('" & action & "', '" & BUILT_FOR & "')"
    #If Mac Then
        ' Here RunPython returns at once, and Python alone restores Excel's state.
        RunPython code
    #Else
        ' Python restores these too, unless it is killed.
        Dim mode As Long, updating As Boolean
        mode = Application.Calculation
        updating = Application.ScreenUpdating
        Application.StatusBar = "cmcore: starting"
        On Error Resume Next
        RunPython code
        If Err.Number <> 0 Then
            MsgBox "Excel could not start Python. Security software may be stopping it. In a terminal, run: cmcore addin doctor" & vbLf & vbLf & Err.Description, vbExclamation, TITLE
        End If
        Application.Calculation = mode
        Application.ScreenUpdating = updating
        Application.StatusBar = False
    #End If
End Sub

Private Function WhatStopsPython() As String
    Dim unsafe As String
    ' xlwings puts the workbook's name on a command line, and on Mac its folder in a script. There these have a meaning.
    #If Mac Then
        unsafe = FirstOf("""$`|\", ActiveWorkbook.FullName)
    #Else
        If Not FileExists(GetConfig("INTERPRETER_WIN")) Then
            WhatStopsPython = "Python is no longer at " & GetConfig("INTERPRETER_WIN") & ". Close Excel, and in a terminal run: cmcore addin install"
            Exit Function
        End If
        If ActiveWorkbook.Name Like "*%*%*" Then unsafe = "%"
    #End If
    If unsafe = "" Then unsafe = FirstOf("=", ActiveWorkbook.Name)
    If unsafe <> "" Then
        WhatStopsPython = "The buttons cannot work with " & unsafe & " in " & ActiveWorkbook.FullName & ". Save the workbook under a name without it."
    End If
End Function

Private Function FirstOf(ByVal characters As String, ByVal text As String) As String
    Dim position As Long
    For position = 1 To Len(characters)
        If InStr(text, Mid$(characters, position, 1)) > 0 Then
            FirstOf = Mid$(characters, position, 1)
            Exit Function
        End If
    Next position
End Function

' A dialog answers with a path, an array of paths, or False.
Public Function Remember(ByVal answer As Variant) As Boolean
    Dim one As Variant
    If IsFromFormula() Then Exit Function
    If VarType(answer) = vbBoolean Then Exit Function
    If Not IsArray(answer) Then answer = Array(answer)
    For Each one In answer
        chosen = chosen & one & vbLf
    Next one
    Remember = True
End Function

' Excel for Mac's own dialogs add .xlsx to every name and take one file, so AppleScript's are used.
' They have no list of types, so the prompt names the extensions.
Public Function AskNewFile(ByVal prompt As String, ByVal suggestion As String, ByVal types As String, ByVal extensions As String) As Variant
    #If Mac Then
        AskNewFile = AskOnMac("{choose file name with prompt """ & prompt & " (" & extensions & ")"" default name """ & suggestion & Split(extensions, ",")(0) & """}")
    #Else
        AskNewFile = Application.GetSaveAsFilename(suggestion, types, 1, prompt)
    #End If
End Function

Public Function AskFiles(ByVal prompt As String) As Variant
    #If Mac Then
        AskFiles = AskOnMac("(choose file with prompt """ & prompt & """ with multiple selections allowed)")
    #Else
        AskFiles = Application.GetOpenFilename("All files (*.*),*.*", 1, prompt, , True)
    #End If
End Function

Public Function AskFolder(ByVal prompt As String) As Variant
    #If Mac Then
        AskFolder = AskOnMac("{choose folder with prompt """ & prompt & """}")
    #Else
        AskFolder = False
        With Application.FileDialog(msoFileDialogFolderPicker)
            .Title = prompt
            If .Show = -1 Then AskFolder = .SelectedItems(1)
        End With
    #End If
End Function

#If Mac Then
' The question is AppleScript that gives a list of files. Cancelling is its error -128.
Private Function AskOnMac(ByVal question As String) As Variant
    Dim script As Variant, paths As String
    script = Array("set pickedPaths to """"", "try", _
        "set pickedFiles to " & question, _
        "repeat with pickedFile in pickedFiles", _
        "set pickedPaths to pickedPaths & (POSIX path of (contents of pickedFile)) & linefeed", _
        "end repeat", "on error number -128", "end try", "return pickedPaths")
    AskOnMac = False
    If IsFromFormula() Then Exit Function
    On Error GoTo failed
    paths = MacScript(Join(script, vbCr))
    If paths <> "" Then AskOnMac = Replace(paths, vbCr, vbLf)
    Exit Function
failed:
    MsgBox "Excel could not show the dialog. The cmcore command does the same in a terminal." & vbLf & vbLf & Err.Description, vbExclamation, TITLE
End Function
#End If
